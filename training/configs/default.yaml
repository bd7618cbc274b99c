backbone: timm/mobilenetv4_conv_small.e2400_r224_in1k
mixed_precision: bf16
