# The paper's model and losses, shrunk to minutes on one core: python -m training.ablation --config ablation --photos FOLDER
encoder: paper
thumbnail_size: 64
num_luts: 3
lut_size: 17
fusion: plain
head_size: 64

augment: false
pixel_loss: l2
loss_pixels: 256
supervise_triplet: false
# Eq. 3 on 256 pixels is 1/16 of that on the paper's 256 × 256, so the paper's other weights are divided by 16.
triplet_weight: 0.625
late_triplet_weight: 0.0625
triplet_margin: 2
smoothness_weight: 0.00000625
monotonicity_weight: 0.625

epochs: 6
optimizer: adam
learning_rate: 0.001
weight_decay: 0
output_dir: runs/ablation
