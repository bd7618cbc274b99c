# modeling_wblut/training/recipes/paper.yaml has the fields. Add your own below.
extends: paper
