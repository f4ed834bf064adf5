"""Sentences of `browser/report/wording.js` that the commands and the console say too."""

from peerveil import javascript


def protection_in_words(ranked: bool) -> str:
    return str(javascript.call("report/wording.js", "protectionInWords", ranked))


def exact_figures_in_words() -> str:
    return str(javascript.call("report/wording.js", "exactFiguresInWords"))
