"""Stratified random assignment of whole blocks to folds, or to a test set."""

import numpy as np

Pair = tuple[np.ndarray, np.ndarray]


def _class_counts(strata: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Blocks by classes."""
    k = strata.max() + 1
    return np.bincount(blocks * k + strata, minlength=(blocks.max() + 1) * k).reshape(-1, k)


def assign_folds(strata: np.ndarray, blocks: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold from 0 for each row. With fewer blocks than `folds`, each block is a fold."""
    random = np.random.RandomState(seed)
    counts = _class_counts(strata, blocks)
    if len(counts) <= folds:
        return blocks
    sizes, shares = counts.sum(axis=1), counts / np.maximum(counts.sum(axis=0), 1)
    filled = np.zeros((folds, counts.shape[1]), dtype=int)
    fold_of = np.zeros(len(counts), dtype=int)
    # Large blocks go first, as they are hardest to place; the jitter makes repeats differ.
    order = np.argsort(-sizes * random.uniform(0.5, 1.5, len(sizes)), kind="stable")
    for block in order[sizes[order] > 1]:
        crowding = (filled * shares[block]).sum(axis=1)
        fold_of[block] = np.lexsort((filled.sum(axis=1), crowding))[0]
        filled[fold_of[block]] += counts[block]
    for grade in range(counts.shape[1]):
        singles = order[(sizes[order] == 1) & (counts[order, grade] == 1)]
        fold_of[singles] = _top_up(filled, grade, len(singles))
        filled[:, grade] += np.bincount(fold_of[singles], minlength=folds)
    return fold_of[blocks]


def _top_up(filled: np.ndarray, grade: int, count: int) -> np.ndarray:
    """The folds that take `count` more rows of a class: those with fewest, then the smallest."""
    by_size = np.argsort(filled.sum(axis=1) - filled[:, grade], kind="stable")
    levels = filled[by_size, grade]
    highest = levels.max() + count // len(levels) + 1
    has_room = np.arange(highest)[:, None] >= levels
    return by_size[np.nonzero(has_room)[1][:count]]


def pairs_of(fold_of: np.ndarray) -> list[Pair]:
    """Training and test positions for each fold."""
    folds = range(fold_of.max() + 1)
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in folds]


def draw_test_set(strata: np.ndarray, blocks: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Whether each row is a test row: `size` of them, or as near as the blocks allow."""
    random = np.random.RandomState(seed)
    counts = _class_counts(strata, blocks)
    order = random.permutation(len(counts))
    room = _quotas(counts.sum(axis=0), size, random)
    chosen = np.zeros(len(counts), dtype=bool)
    for block in order:
        if (counts[block] <= room).all():
            chosen[block] = True
            room -= counts[block]
    if room.any():
        chosen[order] = _nearest_total(counts.sum(axis=1)[order].tolist(), chosen[order], size)
    return chosen[blocks]


def _quotas(totals: np.ndarray, size: int, random: np.random.RandomState) -> np.ndarray:
    """Test rows per class, by largest remainder; a class's last training row is taken last."""
    quotas, remainders = np.divmod(totals * size, totals.sum())
    order = np.lexsort((random.random_sample(len(totals)), -remainders, quotas + 1 >= totals))
    order = order[totals[order] > 0]
    quotas[order[: size - quotas.sum()]] += 1
    return quotas


def _nearest_total(sizes: list[int], wanted: np.ndarray, target: int) -> list[bool]:
    """A subset whose sizes add up nearest to `target`, following `wanted` as far as it can."""
    # Bit t of reachable[i] says that blocks i onwards can make t rows.
    reachable = [1]
    for size in reversed(sizes):
        reachable.append(reachable[-1] | reachable[-1] << size)
    reachable.reverse()
    totals = sorted(range(1, sum(sizes)), key=lambda total: abs(total - target))
    left = next(total for total in totals if reachable[0] >> total & 1)
    taken = []
    for size, want, rest in zip(sizes, wanted, reachable[1:], strict=True):
        can_take, can_leave = left >= size and rest >> (left - size) & 1, rest >> left & 1
        taken.append(bool(can_take and (want or not can_leave)))
        left -= size * taken[-1]
    return taken
