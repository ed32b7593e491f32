"""Solves a damped oscillator with a physics-informed net, which sees the equation and none of the solution.

The equation is u'' + 2 d u' + w^2 u = 0 for t in [0, 1], from u = 1 at rest. Needs matplotlib.
"""

# mypy: no-warn-return-any
from __future__ import annotations

import argparse
import math
import time
from pathlib import Path

from matplotlib.figure import Figure

import eagerly as torch
from eagerly import Tensor, nn, optim

DAMPING, FREQUENCY = 2.0, 15.0  # d and w


def exact(t: Tensor) -> Tensor:
    damped = math.sqrt(FREQUENCY**2 - DAMPING**2)
    return torch.exp(-DAMPING * t) * (torch.cos(damped * t) + DAMPING / damped * torch.sin(damped * t))


def derivative(u: Tensor, t: Tensor) -> Tensor:
    return torch.autograd.grad(u.sum(), t, create_graph=True)[0]


class Solution(nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.net = nn.Sequential(
            nn.Linear(1, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1)
        )

    def forward(self, t: Tensor) -> Tensor:
        # The first factor and its slope are 0 at t = 0, so the initial conditions hold whatever the net gives.
        return 1 + torch.tanh(FREQUENCY * t) ** 2 * self.net(8 * t - 4)


def physics_loss(model: nn.Module, t: Tensor) -> Tensor:
    u = model(t)
    velocity = derivative(u, t)
    residual = derivative(velocity, t) + 2 * DAMPING * velocity + FREQUENCY**2 * u
    return (residual / FREQUENCY).square().mean()


def train(model: nn.Module, adam_steps: int, lbfgs_steps: int) -> list[float]:
    """Adam finds the basin and LBFGS its bottom. Returns the loss at each evaluation."""
    t = torch.linspace(0, 1, 100)[:, None].requires_grad_()
    history: list[float] = []

    def evaluate() -> Tensor:
        model.zero_grad()
        loss = physics_loss(model, t)
        loss.backward()
        history.append(loss.item())
        return loss

    adam = optim.Adam(model.parameters(), lr=5e-3)
    for _ in range(adam_steps):
        adam.step(evaluate)
    print(f"Loss after Adam: {physics_loss(model, t).item():.2e}")
    optim.LBFGS(model.parameters(), max_iter=lbfgs_steps, line_search_fn="strong_wolfe").step(evaluate)
    print(f"Loss after LBFGS: {physics_loss(model, t).item():.2e}")
    return history


def plot(t: Tensor, u: Tensor, history: list[float], adam_steps: int, path: Path) -> None:
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    solution, error, loss = figure.subplots(1, 3)
    solution.plot(t.numpy(), exact(t).numpy(), color="silver", linewidth=5, label="exact")
    solution.plot(t.numpy(), u.numpy(), label="net")
    solution.set(title="Solution", xlabel="t", ylabel="u")
    solution.legend()
    error.plot(t.numpy(), (u - exact(t)).numpy())
    error.set(title="Error", xlabel="t", ylabel="net - exact")
    loss.plot(history[:adam_steps], label="Adam")
    loss.plot(range(adam_steps, len(history)), history[adam_steps:], label="LBFGS")
    loss.set(title="Loss", xlabel="evaluation", yscale="log")
    loss.legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--adam-steps", type=int, default=1000, help="default: %(default)s")
    add("--lbfgs-steps", type=int, default=500, help="default: %(default)s")
    add("--plot", type=Path, default=Path("pinn.png"), help="default: %(default)s")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    if min(options.adam_steps, options.lbfgs_steps) < 1:
        parser.error("--adam-steps and --lbfgs-steps must be positive")
    if not options.plot.parent.is_dir():
        parser.error(f"there is no folder {options.plot.parent} for the plot")

    torch.manual_seed(options.seed)
    model = Solution()
    start = time.perf_counter()
    history = train(model, options.adam_steps, options.lbfgs_steps)
    print(f"Took {len(history)} evaluations in {time.perf_counter() - start:.1f} s")
    t = torch.linspace(0, 1, 500)[:, None]
    with torch.no_grad():
        u = model(t)
    print(f"Largest error against the exact solution: {(u - exact(t)).abs().max().item():.1e}")
    plot(t, u, history, options.adam_steps, options.plot)
    print(f"Wrote {options.plot}")


if __name__ == "__main__":
    main()
