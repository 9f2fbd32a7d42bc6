"""The likely next exercises after an event, each with plain facts for the network to weigh."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pers.models.catalogue import PADDING, RESERVED_ROWS
from pers.models.log import ABSENT, Log
from pers.models.plus.evidence import NEIGHBOURS, PAIR_COUNTS, PROFILE, SHORTLIST, Evidence
from pers.models.plus.knobs import K

_RECENT = K("recent", 8)
_LOOKBACK = K("look", 64)
_EARLIER = K("earlier", 6)
_TIMELY = K("timely", 6)
_ANCH = K("anch", 1)
CANDIDATES = SHORTLIST + _RECENT + _EARLIER + _TIMELY
FACTS = 3 * PAIR_COUNTS + PROFILE + 16 + (_ANCH > 1) * PAIR_COUNTS


def candidates(
    evidence: Evidence, log: Log, events: Tensor, views: Tensor
) -> tuple[Tensor, Tensor]:
    """For M events: exercises (M, CANDIDATES), PADDING where unused, and facts (M, ..., FACTS)."""
    shortlists, pair_counts, profiles = evidence.tables()
    current = log.exercise[events].long()
    recent, left, lefts = _recent(log, events)
    exercises = torch.cat([shortlists.index_select(0, views + current), recent], dim=1).long()
    others = []
    for anchor, n in ((left, _EARLIER), (evidence.period(log, events), _TIMELY)):
        listed = shortlists.index_select(0, views + anchor).long()
        counts = pair_counts.index_select(0, views + anchor).float()
        strength = counts[..., :2].sum(2)
        taken = (listed[:, :, None] == exercises[:, None]).any(2) | (listed == current[:, None])
        best, top = strength.masked_fill(taken, 0).topk(n, dim=1)
        exercises = torch.cat([exercises, listed.gather(1, top).masked_fill(best == 0, PADDING)], dim=1)
        others.append((listed, counts * (n > 0 or anchor is left)))
    if _ANCH > 1:
        rows = (views[:, None] + lefts[:, 1:]).flatten()
        others.append((shortlists.index_select(0, rows).view(len(events), -1).long(), pair_counts.index_select(0, rows).float().view(len(events), -1, 3) / 2))
    counts = pair_counts.index_select(0, views + current).float()
    also = [((exercises.float()[:, :, None] == listed.float()[:, None]).float() @ c) / 2 for listed, c in others]
    facts = [
        *_place_facts(evidence, current[:, None], exercises),
        *_history_facts(log, events[:, None], exercises),
    ]
    facts += [(evidence.group[exercises] == evidence.group[left][:, None]).float(), (exercises - left[:, None]).abs().float().log1p() / 4]
    return exercises, torch.cat(
        [
            torch.stack(facts, dim=2),
            F.pad(counts, (0, 0, 0, CANDIDATES - SHORTLIST)) / 2,
            *also,
            F.embedding(views[:, None] + exercises, profiles),
        ],
        dim=2,
    )


def _recent(log: Log, events: Tensor) -> tuple[Tensor, Tensor]:
    """Other exercises that the learner tried lately, unsolved first, and the very latest of them."""
    visits, now = log.visits, events[:, None]
    back = torch.arange(1, _LOOKBACK + 1, device=log.device)
    earlier = (now - back).clamp(min=0)
    latest = (now - back >= log.first_event(now)) & (visits.next_visit[earlier] > now)
    exercises = log.exercise[earlier].masked_fill(~latest, PADDING)
    exercises = exercises.masked_fill(exercises < RESERVED_ROWS, PADDING)
    staleness = back * torch.where(visits.solved_at[earlier] <= now, 4, 1) * _LOOKBACK + back
    chosen = staleness.masked_fill(~latest, 8 * _LOOKBACK**2).topk(_RECENT, largest=False).indices
    left = exercises.gather(1, latest.byte().argmax(1, keepdim=True)).squeeze(1)
    lefts = exercises.gather(1, (back + 1000 * ~latest).topk(_ANCH, largest=False).indices)
    return exercises.gather(1, chosen), left, lefts


def _place_facts(evidence: Evidence, current: Tensor, exercises: Tensor) -> list[Tensor]:
    """Where each candidate stands in the catalogue, seen from the current exercise."""
    step = (exercises - current).float()
    groups = (evidence.group[exercises] - evidence.group[current]).float()
    return [
        step.sign(),
        step.abs().log1p() / 4,
        1 / step.masked_fill(step == 0, 1),
        (groups == 0).float(),
        groups.abs().log1p() / 4,
        (evidence.ending[exercises] == evidence.ending[current]).float(),
    ]


def _history_facts(log: Log, now: Tensor, exercises: Tensor) -> list[Tensor]:
    """What the learner has done on each candidate, over the whole history up to now."""
    visit = log.last_visit(now, exercises)
    tried = (visit != ABSENT).float()
    visit = torch.where(visit == ABSENT, now, visit)
    solved = tried * (log.visits.solved_at[visit] <= now)
    since = (now - visit).float()
    # Learners who go in order skip what they have done: count the open exercises on the way.
    sides = (1 - solved[:, : 2 * NEIGHBOURS]).unflatten(1, (2, NEIGHBOURS))
    nearest_open = (sides / sides.cumsum(2).clamp(min=1)).flatten(1)
    recent_group = tried[:, : 2 * NEIGHBOURS].unflatten(1, (2, NEIGHBOURS))
    behind = recent_group.mean(2, keepdim=True).expand_as(sides).flatten(1)
    return [
        tried,
        solved,
        tried * log.visits.attempt[visit].float().log(),
        since.log1p() / 3,
        tried / since.clamp(min=1),
        log.seconds_between(visit, now).clamp(min=0).float().log1p() / 8,
        F.pad(nearest_open, (0, CANDIDATES - 2 * NEIGHBOURS)),
        F.pad(behind, (0, CANDIDATES - 2 * NEIGHBOURS)),
    ]
