import jax
import pytest


@pytest.fixture(scope="module", autouse=True)
def quick_compilation():
    """These networks are tiny, so compiling them well takes longer than training them."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
