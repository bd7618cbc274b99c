# modeling_wblut/training/recipes/ablation.yaml has the fields. Add your own below.
extends: ablation
