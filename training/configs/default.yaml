# The recipe of the shipped weights; docs/training.md names their data. Fields left out have the defaults of --help.
#   accelerate launch training/train.py --photos EVERYDAY_PHOTOS --neutral MEASURED_SCENES
backbone: timm/mobilenetv4_conv_small.e2400_r224_in1k
warmth: 14
cast_count: 8192
epochs: 52
weight_decay: 0.08
mixed_precision: bf16
