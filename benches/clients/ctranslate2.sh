# pip: ctranslate2
# shellcheck shell=bash
# A tiny random decoder generates on the library's own worker thread. The wheel has a renamed libgomp.
python - <<'P'
import ctranslate2 as ct, numpy as np, hashlib, os
from ctranslate2.specs import TransformerDecoderModelSpec
r=np.random.default_rng(0); D=256; W=lambda *s:(r.normal(size=s)*.1).astype('f4')
s=TransformerDecoderModelSpec.from_config(4,4); d=s.decoder; d.embeddings.weight=W(1000,D); d.projection.weight=W(1000,D)
def norm(n): n.gamma=np.ones(D,'f4'); n.beta=np.zeros(D,'f4')
norm(d.layer_norm)
for l in d.layer:
    a,f=l.self_attention,l.ffn; norm(a.layer_norm); norm(f.layer_norm)
    a.linear[0].weight=W(3*D,D); a.linear[1].weight=W(D,D); f.linear_0.weight=W(2*D,D); f.linear_1.weight=W(D,2*D)
s.register_vocabulary(['<unk>','<s>','</s>']+[f'w{i}' for i in range(997)]); s.validate(); s.optimize(); os.makedirs('m',exist_ok=True); s.save('m')
g=ct.Generator('m',intra_threads=int(os.environ['OMP_NUM_THREADS']))
for _ in range(6): o=g.generate_batch([['<s>',f'w{i}'] for i in range(4)],min_length=150,max_length=150)
print(hashlib.md5(str([x.sequences_ids for x in o]).encode()).hexdigest())
P
