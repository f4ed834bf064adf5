"""The `members` protocol: four rounds of secure aggregation, with the provider as the aggregator."""
