import pytest

from peerveil import javascript
from peerveil.errors import InputError


@pytest.fixture
def modules(tmp_path, monkeypatch):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "half.js").write_text("export class Half {\n  static of = (x) => x / 2;\n}\n")
    (tmp_path / "b").mkdir()
    monkeypatch.setattr(javascript, "BROWSER", tmp_path)
    monkeypatch.setattr(javascript, "_THREAD", javascript._PerThread())

    def run(source, *arguments):
        (tmp_path / "b" / "main.js").write_text(source)
        return javascript.call("b/main.js", "main", *arguments)

    return run


def test_modules_import_each_other_across_folders(modules):
    source = 'import {\n  Half,\n} from "../a/half.js";\nexport const main = (x) => [Half.of(x.size)];'
    assert modules(source, {"size": 5}) == [2.5]


@pytest.mark.parametrize(
    "statement",
    [
        'import * as all from "../a/half.js";',
        'import { Half as Other } from "../a/half.js";',
        'import "../a/half.js";',
        "export default 1;",
        "export let late = 1;",
        'export { Half } from "../a/half.js";',
    ],
)
def test_what_cannot_be_loaded_is_refused(modules, statement):
    with pytest.raises(ImportError, match=r"b/main\.js has `"):
        modules(f"{statement}\nexport const main = () => 1;")


def test_a_problem_becomes_an_input_error(modules):
    with pytest.raises(InputError, match=r"^Correct it\.$"):
        modules('export function main() { throw { kind: "input", message: "Correct it." }; }')
