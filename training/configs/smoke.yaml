# modeling_wblut/training/recipes/smoke.yaml has the fields. Add your own below.
extends: smoke
