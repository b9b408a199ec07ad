# conda: pytorch-cpu
# shellcheck shell=bash
# Small-batch inference, then a DataLoader that forks workers after regions have run.
python - <<'P'
import torch, torch.nn as nn
torch.manual_seed(0)
m=nn.Sequential(nn.Conv2d(3,8,3),nn.BatchNorm2d(8),nn.ReLU(),nn.MaxPool2d(2),nn.Conv2d(8,16,3),nn.GELU(),nn.Flatten(),nn.Linear(2704,64),nn.LayerNorm(64),nn.Linear(64,10)).eval()
x=torch.randn(4,3,32,32)
with torch.inference_mode():
    for _ in range(2500): y=m(x)
    d=torch.utils.data.DataLoader(torch.randn(64,3,32,32),batch_size=8,num_workers=2)
    print(f'{y.sum():.4f} {sum(m(b).sum() for b in d):.3f}',torch.get_num_threads())
P
