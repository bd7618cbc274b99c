"""Training: recipes, data sets, losses and the one loop. `api.train` is the door."""
