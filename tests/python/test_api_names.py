"""The PyTorch names that 18 public training programs use, but for those of distributed training."""

from operator import attrgetter

import eagerly

NAMES = """
FloatTensor LongTensor Size.numel Tensor Tensor.T Tensor.abs Tensor.add_ Tensor.all Tensor.any Tensor.argmax
Tensor.backward Tensor.bfloat16 Tensor.clamp Tensor.clone Tensor.contiguous Tensor.copy_ Tensor.cpu Tensor.data
Tensor.detach Tensor.device Tensor.diag Tensor.dim Tensor.div Tensor.dot Tensor.dtype Tensor.eq Tensor.exp Tensor.expand
Tensor.fill_ Tensor.flatten Tensor.flip Tensor.float Tensor.gather Tensor.grad Tensor.is_cuda Tensor.item Tensor.lerp_
Tensor.long Tensor.mT Tensor.masked_fill Tensor.max Tensor.mean Tensor.min Tensor.mm Tensor.movedim Tensor.mul_
Tensor.ndim Tensor.ndimension Tensor.new_zeros Tensor.norm Tensor.numel Tensor.numpy Tensor.pin_memory Tensor.pow
Tensor.reciprocal Tensor.requires_grad Tensor.requires_grad_ Tensor.reshape Tensor.reshape_as Tensor.shape Tensor.size
Tensor.split Tensor.sqrt Tensor.square Tensor.squeeze Tensor.std Tensor.sum Tensor.t Tensor.tile Tensor.to Tensor.tolist
Tensor.transpose Tensor.type Tensor.type_as Tensor.unbind Tensor.unique Tensor.unsqueeze Tensor.view Tensor.view_as
Tensor.zero_ abs accelerator.current_accelerator accelerator.is_available all amp.autocast arange argmax as_strided
as_tensor autograd.Function autograd.Function.apply autograd.function.FunctionCtx.save_for_backward
autograd.functional.vjp autograd.grad backends.cuda.matmul.allow_tf32 backends.cudnn.allow_tf32 backends.cudnn.benchmark
backends.cudnn.deterministic bfloat16 cat ceil clamp compile cos cuda.amp.GradScaler cuda.amp.GradScaler.scale
cuda.amp.GradScaler.step cuda.amp.GradScaler.unscale_ cuda.amp.GradScaler.update cuda.is_available
cuda.is_bf16_supported cuda.manual_seed cuda.manual_seed_all cuda.set_device cuda.synchronize device diag
distributions.Categorical distributions.Distribution.entropy distributions.Distribution.log_prob
distributions.Distribution.rsample distributions.Distribution.sample distributions.Normal
distributions.categorical.Categorical dot double empty empty_like enable_grad exp eye flatten float float16 float32
float64 from_numpy full inference_mode int32 int64 is_complex is_floating_point is_tensor isfinite linalg.norm
linalg.solve linalg.vecdot linspace load log long manual_seed matmul max mean meshgrid min mm multinomial nextafter
nn.AdaptiveAvgPool2d nn.BCELoss nn.BatchNorm2d nn.Conv2d nn.ConvTranspose2d nn.Dropout nn.Embedding nn.GELU nn.GRU
nn.GroupNorm nn.LSTM nn.LSTMCell nn.LayerNorm nn.LeakyReLU nn.Linear nn.MSELoss nn.MaxPool2d nn.Module nn.Module.apply
nn.Module.double nn.Module.eval nn.Module.load_state_dict nn.Module.modules nn.Module.named_parameters
nn.Module.parameters nn.Module.register_buffer nn.Module.register_parameter nn.Module.state_dict nn.Module.to
nn.Module.train nn.Module.zero_grad nn.ModuleDict nn.ModuleList nn.NLLLoss nn.Parameter nn.RNN
nn.RNNBase.flatten_parameters nn.ReLU nn.Sequential nn.Sigmoid nn.Tanh nn.Transformer nn.functional.binary_cross_entropy
nn.functional.cross_entropy nn.functional.layer_norm nn.functional.log_softmax nn.functional.max_pool2d
nn.functional.mse_loss nn.functional.nll_loss nn.functional.relu nn.functional.scaled_dot_product_attention
nn.functional.sigmoid nn.functional.silu nn.functional.smooth_l1_loss nn.functional.softmax nn.functional.tanh
nn.init.constant_ nn.init.kaiming_normal_ nn.init.normal_ nn.init.orthogonal_ nn.init.uniform_ nn.init.xavier_normal_
nn.init.zeros_ nn.utils.clip_grad_norm_ no_grad ones ones_like optim.Adadelta optim.Adam optim.AdamW optim.LBFGS
optim.Optimizer optim.Optimizer.load_state_dict optim.Optimizer.state_dict optim.Optimizer.step
optim.Optimizer.zero_grad optim.RMSprop optim.lr_scheduler.StepLR optim.lr_scheduler.StepLR.step outer pow prod
promote_types randint randn randn_like randperm reshape roll rsqrt save searchsorted sigmoid sign sin sort sqrt stack
sum tanh tensor topk tril triu utils.data.DataLoader utils.data.Dataset utils.data.RandomSampler
utils.data.dataloader.DataLoader where zeros zeros_like
"""


def resolves(name):
    try:
        attrgetter(name)(eagerly)
    except AttributeError:
        return False
    return True


def test_every_name_resolves():
    assert [name for name in NAMES.split() if not resolves(name)] == []
