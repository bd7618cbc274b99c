"""Training for wblut: data sets, triplets, the camera simulator and the losses."""
