# apt: tesseract-ocr tesseract-ocr-eng imagemagick fonts-dejavu-core
# shellcheck shell=bash
# The LSTM opens a region of four threads for each column of pixels.
python3 - > page.txt <<'P'
import random
r=random.Random(1); w='the quick brown fox jumps over lazy dog while seven wizards quietly pack boxes'.split()
for _ in range(16): print(' '.join(r.choices(w,k=10)))
P
OMP_NUM_THREADS=1 convert-im6 -size 1200x1000 xc:white -font DejaVu-Serif -pointsize 30 -annotate +20+50 "$(cat page.txt)" page.png
tesseract page.png - --psm 6 2>/dev/null | md5sum
