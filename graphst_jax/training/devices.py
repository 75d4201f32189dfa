"""One run on many devices and hosts. The weights are replicated, and a batch is split."""

import functools
from collections.abc import Callable
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from graphst_jax.errors import GraphSTError

_AXIS = "batch"


def in_float32[Function: Callable[..., Any]](function: Function) -> Function:
    """Runs `function` as JAX does by default, also in a process that has enabled 64-bit types."""

    @functools.wraps(function)
    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        with jax.enable_x64(False):
            return function(*arguments, **keywords)

    return cast(Function, wrapped)


def mesh_for(batch: int) -> Mesh | None:
    """All devices of all hosts; None if there is nothing to split."""
    if batch == 1 or jax.device_count() == 1:
        return None
    return Mesh(np.array(jax.devices()), (_AXIS,), axis_types=(AxisType.Auto,))


def replicated[Tree](tree: Tree, mesh: Mesh | None) -> Tree:
    """A copy on every device. Each host must pass the same values."""
    if mesh is None:
        return tree
    return jax.jit(lambda x: x, out_shardings=NamedSharding(mesh, PartitionSpec()))(tree)


def mean_over_keys[Tree](
    function: Callable[[Any, jax.Array], Tree], shared: Any, keys: jax.Array, mesh: Mesh | None
) -> Tree:
    """The mean of `function(shared, key)`, which does not depend on the number of devices."""
    count = len(keys)
    if mesh is None:
        return _weighted_sum(function, shared, keys, jnp.full(count, 1 / count))
    places = np.arange(count + -count % mesh.size)  # spare devices repeat a key, at no weight
    split, whole = PartitionSpec(_AXIS), PartitionSpec()

    @functools.partial(
        jax.shard_map, mesh=mesh, in_specs=(whole, split, split), out_specs=whole, check_vma=False
    )
    def summed(shared: Any, keys: jax.Array, weights: jax.Array) -> Tree:
        return jax.lax.psum(_weighted_sum(function, shared, keys, weights), _AXIS)

    return summed(shared, keys[places % count], jnp.asarray((places < count) / count))


def _weighted_sum[Tree](
    function: Callable[[Any, jax.Array], Tree], shared: Any, keys: jax.Array, weights: jax.Array
) -> Tree:
    """Side by side on an accelerator. In turn on a CPU, whose caches hold one at a time."""
    each = jax.jit(functools.partial(function, shared))  # so that it is traced once
    values = jax.lax.platform_dependent(
        keys, cpu=functools.partial(jax.lax.map, each), default=jax.vmap(each)
    )
    return jax.tree.map(lambda x: jnp.tensordot(weights, x, 1, precision="highest"), values)


def is_first_host() -> bool:
    return jax.process_index() == 0


def from_first_host[Tree](tree: Tree) -> Tree:
    return tree if jax.process_count() == 1 else multihost_utils.broadcast_one_to_all(tree)


def on_first_host[Tree](work: Callable[[], Tree]) -> Tree | None:
    """`work()` there, and None elsewhere. If it fails, every host stops, and none waits."""
    result, failed = None, True
    try:
        result, failed = work() if is_first_host() else None, False
    finally:
        failed = bool(from_first_host(np.array(failed)))
    if failed:
        raise GraphSTError("Process 0 has stopped; its message says why.")
    return result
