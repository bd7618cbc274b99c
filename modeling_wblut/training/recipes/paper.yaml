# The recipe of the WB LUTs paper, sections 3.2 to 4.1. Pass the Rendered WB Set1 folder:
#   wblut train --config paper --pairs SET1
max_pairs: 12000
load_size: 1024
patch_size: 256
augment: false
uncast_share: 0

encoder: paper
thumbnail_size: 256
num_luts: 3
lut_size: 33
lut_space: lab
fusion: plain
head_size: 3  # the width at which two convolutions give the paper's 593K parameters

positive: hard
pixel_loss: l2
loss_pixels: 0
supervise_triplet: false
triplet_weight: 10
late_triplet_weight: 1
triplet_margin: 2  # Eq. 4 has no hinge
smoothness_weight: 0.0001
monotonicity_weight: 10

epochs: 200
batch_size: 32
optimizer: adam
learning_rate: 0.0001
schedule: constant
max_gradient_norm: 0
weight_decay: 0
output_dir: runs/paper
