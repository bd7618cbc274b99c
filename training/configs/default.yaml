# modeling_wblut/training/recipes/default.yaml has the fields. Add your own below.
extends: default
