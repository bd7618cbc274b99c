# A photographer's taste, from the edits of `wblut review`: wblut train --edits fixed/ --photos card/
init_from: default
output_dir: runs/taste
