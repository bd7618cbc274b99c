# modeling_wblut/training/recipes/local.yaml has the fields. Add your own below.
extends: local
