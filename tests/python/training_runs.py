"""Short training runs that can be built on either library, one for each optimizer, scheduler and kind of average."""

import math

STEPS = 50

OPTIMIZERS = [
    "SGD(lr=0.05)",
    "SGD(lr=0.05, momentum=0.9, dampening=0.3, weight_decay=0.1, foreach=True)",
    "SGD(lr=tensor(0.001), momentum=0.5, nesterov=True, maximize=True, fused=True)",
    "Adam()",
    "Adam(lr=0.05, betas=(0.5, 0.6), eps=1e-3, weight_decay=0.1, amsgrad=True, maximize=True)",
    "Adam(lr=tensor(0.05), betas=(tensor(0.5), tensor(0.75)), weight_decay=0.1, decoupled_weight_decay=True)",
    "AdamW(fused=True)",
    "AdamW(lr=0.05, weight_decay=0.3, amsgrad=True, maximize=True)",
    "RMSprop()",
    "RMSprop(alpha=0.8, eps=1e-2, weight_decay=0.1, momentum=0.5, centered=True)",
    "RMSprop(centered=True, maximize=True)",
    "Adagrad()",
    "Adagrad(lr=0.1, lr_decay=0.1, weight_decay=0.1, initial_accumulator_value=0.5, eps=1e-2, maximize=True)",
    "Adadelta()",
    "Adadelta(lr=0.5, rho=0.5, eps=1e-3, weight_decay=0.1, maximize=True)",
    "Adamax()",
    "Adamax(lr=0.05, betas=(0.5, 0.6), eps=1e-2, weight_decay=0.1, maximize=True)",
    "NAdam()",
    "NAdam(lr=0.05, betas=(0.5, 0.6), eps=1e-2, weight_decay=0.1, momentum_decay=0.3, maximize=True)",
    "NAdam(lr=0.05, weight_decay=0.1, decoupled_weight_decay=True)",
    "RAdam()",
    "RAdam(lr=0.05, betas=(0.5, 0.8), eps=1e-2, weight_decay=0.1, maximize=True)",
    "RAdam(lr=0.05, weight_decay=0.1, decoupled_weight_decay=True)",
    "LBFGS(lr=0.1, max_iter=2, history_size=4)",
    "LBFGS(lr=0.5, max_iter=1, maximize=True)",
    "LBFGS(max_iter=1, max_eval=12, line_search_fn='strong_wolfe')",
    "LBFGS(lr=0.3, max_iter=3, max_eval=2, line_search_fn='strong_wolfe', maximize=True)",
]

# `o` is an SGD with momentum and two groups, unless the text starts with another optimizer.
SCHEDULERS = [
    "LambdaLR(o, lambda step: 1 / (1 + step))",
    "LambdaLR(o, [Counting(), lambda step: 0.9**step])",
    "MultiplicativeLR(o, lambda step: 0.9 + step % 3 / 10)",
    "StepLR(o, 7, 0.5)",
    "Adam(lr=tensor(0.1)); StepLR(o, 5)",
    "MultiStepLR(o, [0, 30, 10, 10], 0.5)",
    "ConstantLR(o)",
    "ConstantLR(o, 0.5, 30)",
    "LinearLR(o)",
    "LinearLR(o, 1.0, 0.0, 40)",
    "ExponentialLR(o, 0.9)",
    "PolynomialLR(o, 40, 2.0)",
    "CosineAnnealingLR(o, 50)",
    "CosineAnnealingLR(o, 11, 0.001)",
    "CosineAnnealingWarmRestarts(o, 7)",
    "CosineAnnealingWarmRestarts(o, 3, 2, 0.001)",
    "CyclicLR(o, 0.01, [0.1, 0.2], 4, 7)",
    "CyclicLR(o, 0.01, 0.1, 4, mode='triangular2', cycle_momentum=False)",
    "Adam(); CyclicLR(o, 0.01, 0.1, 4, mode='exp_range', gamma=0.9, base_momentum=[0.5, 0.6])",
    "CyclicLR(o, 0.01, 0.1, 4, scale_fn=lambda cycle: 1 / cycle)",
    "CyclicLR(o, 0.01, 0.1, 4, scale_fn=Counting(), scale_mode='iterations')",
    "OneCycleLR(o, 0.1, 50)",
    "Adam(); OneCycleLR(o, [0.1, 0.2], epochs=5, steps_per_epoch=11, anneal_strategy='linear', three_phase=True)",
    "OneCycleLR(o, 0.1, 50, pct_start=0.0, cycle_momentum=False, div_factor=5, final_div_factor=10)",
    "ReduceLROnPlateau(o, patience=2, factor=0.5, threshold=0.1, cooldown=3, min_lr=[0.01, 0])",
    "ReduceLROnPlateau(o, 'max', patience=3, threshold=0.1, threshold_mode='abs', eps=1e-4)",
    "SequentialLR(o, [LinearLR(o, 0.1), CosineAnnealingLR(o, 30), ExponentialLR(o, 0.9)], [5, 30])",
    "SequentialLR(o, [ConstantLR(o), CosineAnnealingWarmRestarts(o, 9), LambdaLR(o, Counting())], [3, 40])",
    "SequentialLR(o, [ConstantLR(o), LinearLR(o, 0.1)], [0])",
    "SequentialLR(o, [ChainedScheduler([ConstantLR(o), LinearLR(o)]), StepLR(o, 9)], [10])",
    "ChainedScheduler([ConstantLR(o, 0.5, 30), ExponentialLR(o, 0.95), CosineAnnealingLR(o, 20, 0.001)])",
    "ChainedScheduler([LinearLR(o, 0.1, 1, 30), PolynomialLR(o, 45), MultiplicativeLR(o, lambda step: 1.1)])",
    "ChainedScheduler([SequentialLR(o, [LinearLR(o), StepLR(o, 9)], [5]), MultiStepLR(o, [30])])",
    "Warmup(o)",
    "SWALR(o, 0.01)",
    "SWALR(o, [0.01, 0.2], 40, 'linear')",
    "SWALR(o, 0.01, 0)",
]

AVERAGES = [
    "",
    "use_buffers=True",
    "avg_fn=get_swa_avg_fn(), use_buffers=True",
    "multi_avg_fn=get_swa_multi_avg_fn(), device='cpu'",
    "avg_fn=get_ema_avg_fn(0.9)",
    "multi_avg_fn=get_ema_multi_avg_fn()",
    "multi_avg_fn=get_ema_multi_avg_fn(0.75), use_buffers=True",
    "avg_fn=lambda average, current, count: average.maximum(current) - count / 64",
]


class Counting:
    """A factor with state of its own."""

    def __init__(self):
        self.last, self.changes = None, 0

    def __call__(self, step):
        self.last, self.changes = step, self.changes + (step != self.last)
        return 1 / self.changes


def scope(lib):
    class Warmup(lib.optim.lr_scheduler._LRScheduler):
        def __init__(self, optimizer):
            self.length = 30
            super().__init__(optimizer)

        def get_lr(self):
            return [lr * min(1, self._step_count / self.length) for lr in self.base_lrs]

    modules = lib.optim, lib.optim.lr_scheduler, lib.optim.swa_utils
    names = {name: getattr(module, name) for module in modules for name in module.__all__}
    return names | {"Warmup": Warmup, "Counting": Counting, "math": math, "tensor": lib.tensor}


class Run:
    """Fits a model to a target that moves. One parameter has a gradient only at times, and one never has."""

    def __init__(self, lib, optimizer="SGD(lr=0.1, momentum=0.5)", scheduler=None, average=None):
        self.lib = lib
        names = scope(lib)
        if scheduler is not None and ";" in scheduler:
            optimizer, scheduler = scheduler.split("; ")
        self.model = model = lib.nn.Module()
        model.weight = lib.nn.Parameter(lib.tensor([[1.0, -2.0, 0.5], [0.25, 3.0, -1.0]]))
        model.rare, model.unused = lib.nn.Parameter(lib.tensor(0.75)), lib.nn.Parameter(lib.ones(2))
        model.register_buffer("level", lib.zeros(2))
        model.register_buffer("count", lib.tensor(0))
        groups = [{"params": model.weight}, {"params": [model.rare, model.unused], "lr": 0.03}]
        names["params"] = list(model.parameters()) if "LBFGS" in optimizer else groups
        self.parts = {"model": model, "optimizer": eval(optimizer.replace("(", "(params, ", 1), names)}
        self.optimizer = self.parts["optimizer"]
        if scheduler is not None:
            self.parts["scheduler"] = eval(scheduler, names | {"o": self.optimizer})
        if average is not None:
            self.parts["average"] = eval(f"AveragedModel(model, {average})", names | {"model": model})

    def backward(self, step):
        self.optimizer.zero_grad()
        if isinstance(self.optimizer, self.lib.optim.LBFGS):
            # It would magnify rounding without bound on a moving target. This flat bottom takes it many steps.
            error = 100 * (self.model.weight + self.model.rare)
            loss = error.square().sum() ** 2 * (-1 if self.optimizer.defaults["maximize"] else 1)
        else:
            error = self.model.weight - math.sin(step) + (self.model.rare if step % 3 else 0)
            loss = (error.square() + 1).sqrt().sum() / 4 + error.square().sum() / 16
        loss.backward()
        return loss.detach()

    def advance(self, step):
        """Takes that step, and gives the numbers that tell one run from another."""
        seen = [self.optimizer.step(lambda: self.backward(step)).item()]
        self.model.level.add_(math.cos(step))
        self.model.count.add_(step)
        if scheduler := self.parts.get("scheduler"):
            scheduler.step(*[2 + math.sin(step / 3) - step / 60] * ("Plateau" in type(scheduler).__name__))
            seen += map(float, scheduler.get_last_lr())
        if "average" in self.parts:
            self.parts["average"].update_parameters(self.model)
        for tensor in (*self.model.parameters(), *self.parts.get("average", self.model).state_dict().values()):
            seen += tensor.flatten().tolist()
        return seen

    def trace(self, start=0, stop=STEPS):
        return [self.advance(step) for step in range(start, stop)]

    def state_dicts(self):
        return {name: part.state_dict() for name, part in self.parts.items()}

    def load(self, state_dicts):
        for name, part in self.parts.items():
            part.load_state_dict(state_dicts[name])


CASES = [
    *({"optimizer": text} for text in OPTIMIZERS),
    *({"scheduler": text} for text in SCHEDULERS),
    *({"average": text} for text in AVERAGES),
]
