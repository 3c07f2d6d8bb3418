"""A network with one hidden layer of stochastic logistic units, trained in torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from heldout_baselines.method import Progress
from heldout_baselines.phospho.defaults import EPOCHS, Noise
from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.table import Floats

if TYPE_CHECKING:
    import torch

FIRST_MOMENTUM, INITIAL_WEIGHTS = 0.5, (0.01, 0.001)
NO_TORCH = Fault(
    "The network needs torch, which is not installed.",
    "Install its small CPU build: pip install torch --index-url https://download.pytorch.org/whl/cpu",
)


def has_torch() -> bool:
    return find_spec("torch") is not None


class NoisyNetwork(RegressorMixin, BaseEstimator):
    """Logistic outputs trained by cross-entropy, with team IGB's architecture and schedule as defaults.

    `noise` perturbs the input and hidden units in training: "gaussian" adds noise whose variance
    is `noise_level`, and "dropout" silences that share of them. Targets are mapped to [0, 1] from
    `target_range`, by default the range of the training targets. The learning rate is divided by `decay`
    after each batch, and the momentum rises from 0.5 over the first `momentum_epochs`.

    One thread is the default because it makes a seed give the same weights on any number of cores.
    A fitted network predicts without torch.
    """

    def __init__(
        self,
        hidden_units: int = 1000,
        epochs: int = EPOCHS,
        batch_size: int = 100,
        learning_rate: float = 0.1,
        decay: float = 1.000004,
        momentum: float = 0.99,
        momentum_epochs: int = 500,
        noise: Noise = "gaussian",
        noise_level: float = 0.2,
        target_range: tuple[float, float] | None = None,
        device: str = "cpu",
        threads: int = 1,
        random_state: int | None = 0,
    ) -> None:
        self.hidden_units = hidden_units
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.decay = decay
        self.momentum = momentum
        self.momentum_epochs = momentum_epochs
        self.noise = noise
        self.noise_level = noise_level
        self.target_range = target_range
        self.device = device
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, progress: Progress | None = None) -> Self:
        if not has_torch():
            raise InvalidInput(NO_TORCH)
        if self.noise not in get_args(Noise) or not 0 <= self.noise_level < 1:
            raise InvalidInput("The noise is gaussian or dropout, at a level from 0 to below 1.")
        inputs, targets = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        self.range_ = self.target_range or (float(targets.min()), float(targets.max()))
        self.target_shape_ = targets.shape[1:]
        targets = to_unit_range(targets, self.range_).reshape(len(inputs), -1)
        with _torch_threads(self.threads):
            self.weights_ = self._train(inputs, targets, progress)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        first, first_bias, second, second_bias = self.weights_
        outputs = expit(expit(inputs @ first + first_bias) @ second + second_bias)
        low, high = self.range_
        return (low + (high - low) * outputs).reshape(-1, *self.target_shape_)

    def _train(self, inputs: Floats, targets: Floats, progress: Progress | None) -> list[Floats]:
        import torch

        generator = self._generator()
        device = generator.device
        x, y = (
            torch.tensor(np.array(data), dtype=torch.float32, device=device) for data in (inputs, targets)
        )
        weights = []
        shapes = (x.shape[1], self.hidden_units), (self.hidden_units, y.shape[1])
        for shape, bound in zip(shapes, INITIAL_WEIGHTS, strict=True):
            weights.append(torch.empty(shape, device=device).uniform_(-bound, bound, generator=generator))
            weights.append(torch.zeros(shape[1], device=device))
        first, first_bias, second, second_bias = (weight.requires_grad_() for weight in weights)
        velocities = [torch.zeros_like(weight) for weight in weights]

        rate = self.learning_rate
        for epoch in range(self.epochs):
            ramp = min(1.0, epoch / max(self.momentum_epochs, 1))
            momentum = FIRST_MOMENTUM + ramp * (self.momentum - FIRST_MOMENTUM)
            for batch in torch.randperm(len(x), generator=generator, device=device).split(self.batch_size):
                hidden = torch.addmm(first_bias, self._perturb(x[batch], generator), first).sigmoid()
                logits = torch.addmm(second_bias, self._perturb(hidden, generator), second)
                loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, y[batch])
                gradients = torch.autograd.grad(loss, weights)
                # A short last batch takes a step in proportion to its size.
                step = rate * len(batch) / min(self.batch_size, len(x))
                with torch.no_grad():
                    for weight, velocity, gradient in zip(weights, velocities, gradients, strict=True):
                        weight += velocity.mul_(momentum).sub_(gradient, alpha=step)
                rate /= self.decay
            if progress:
                progress((epoch + 1) / self.epochs)
        return [weight.detach().cpu().numpy().astype(np.float64) for weight in weights]

    def _generator(self) -> "torch.Generator":
        import torch

        try:
            generator = torch.Generator(torch.empty(1, device=self.device).device)
        except (RuntimeError, AssertionError, ImportError) as error:
            cause = f"torch cannot use the device {self.device}."
            raise InvalidInput(Fault(cause, "Use cpu, or install a build of torch for it.")) from error
        return generator.manual_seed(int(check_random_state(self.random_state).randint(2**31 - 1)))

    def _perturb(self, units: "torch.Tensor", generator: "torch.Generator") -> "torch.Tensor":
        draws = units.new_empty(units.shape)
        if self.noise == "gaussian":
            return units + draws.normal_(0, self.noise_level**0.5, generator=generator)
        return units * draws.uniform_(generator=generator).ge_(self.noise_level).div_(1 - self.noise_level)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def to_unit_range(values: Floats, bounds: tuple[float, float]) -> Floats:
    """Clip to the bounds and scale them to 0 and 1."""
    low, high = bounds
    return (np.clip(values, low, high) - low) / ((high - low) or 1.0)


@contextmanager
def _torch_threads(count: int) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
