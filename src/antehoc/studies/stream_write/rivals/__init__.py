"""Ways to predict depth with no network, which a learned state has to beat."""
