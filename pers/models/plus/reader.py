"""Reads a window of events into the paper's three states. Shapes are (B, L, width)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pers.models.base import Blueprint, ExerciseTable
from pers.models.layers import CodeProjection, Dropout, previous
from pers.models.log import ABSENT, BUCKETS, Windows, log_bucket
from pers.models.plus.evidence import PROFILE, Evidence
from pers.models.plus.knobs import K

_SIGNALS = 13
_STYLE_WIDTH = 16
_EXERCISE_DROPOUT = K("iddrop", 0.2)


class Reader(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        settings = blueprint.settings
        width = settings.width
        # Rows start at zero and are often hidden, so zero comes to mean "nothing is known".
        self.exercise = ExerciseTable(blueprint, settings.exercise_width, scale=0)
        self.code = CodeProjection(blueprint) if blueprint.encoder_width else None
        self.signals = nn.EmbeddingBag(_SIGNALS * BUCKETS, width, mode="sum")
        nn.init.normal_(self.signals.weight, std=K("siginit", 0.1))
        self.about_exercise = nn.Linear(settings.exercise_width + PROFILE, width)
        if self.code:
            self.about_code = nn.Linear(settings.code_width + 1, width, bias=False)
            nn.init.zeros_(self.about_code.weight)
        self.dropout = nn.Dropout(settings.dropout) if K("fulldrop", 0) else Dropout(settings.dropout)
        self.ability = (nn.GRU if K("gru", 0) else nn.LSTM)(width, width, settings.layers, batch_first=True)
        self.style = nn.Linear(width, 4 * _STYLE_WIDTH)
        self.mix_styles = nn.Linear(2 * _STYLE_WIDTH, width)
        self.norm = nn.LayerNorm(width)

    def forward(
        self, windows: Windows, evidence: Evidence, views: Tensor, cold: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The summary at each position, and the states that it is made of."""
        event = self.dropout(self._event(windows, evidence, views, cold))
        processing, understanding = self._styles(event)
        ability, _ = self.ability(event)
        styles = self.mix_styles(torch.cat([processing, understanding], dim=2))
        states = {"ability": ability, "processing": processing, "understanding": understanding}
        return self.dropout(self.norm(event + ability + styles)), states

    def _event(self, windows: Windows, evidence: Evidence, views: Tensor, cold: Tensor) -> Tensor:
        exercise = self.exercise(windows.exercise)
        if self.training:
            hidden = torch.rand(len(cold), device=cold.device) < _EXERCISE_DROPOUT
            exercise = exercise * ~(hidden | cold)[:, None, None]
        profile = F.embedding(views[:, None] + windows.exercise, evidence.tables()[2])
        signals = _signals(windows, evidence, cold)
        event: Tensor = self.about_exercise(torch.cat([exercise, profile], dim=2))
        event = event + self.signals(signals.flatten(0, 1)).view_as(event).to(event.dtype)
        if self.code:
            code = self.code(windows)
            edit = 1 - F.cosine_similarity(code, previous(code), dim=2)
            event = event + K("codew", 1.0) * self.about_code(torch.cat([code, edit[..., None]], dim=2))
        return event

    def _styles(self, event: Tensor) -> tuple[Tensor, Tensor]:
        """Gated steps as in equations 12 to 15, averaged over the window so far."""
        projected = self.style(event)
        change = projected - previous(projected)
        gates, steps = change[..., : 2 * _STYLE_WIDTH].tanh(), change[..., 2 * _STYLE_WIDTH :]
        steps = torch.cat([steps[..., :_STYLE_WIDTH], projected[..., -_STYLE_WIDTH:]], dim=2)
        seen = torch.arange(1, event.shape[1] + 1, device=event.device)[:, None]
        processing, understanding = ((gates * steps).cumsum(1) / seen).chunk(2, dim=2)
        return processing, understanding


def _signals(windows: Windows, evidence: Evidence, cold: Tensor) -> Tensor:
    """What is known of each event, as (B, L, _SIGNALS) rows of one embedding table."""
    log, events, exercise = windows.log, windows.events, windows.exercise
    position = events - log.first_event(events[:, :1])
    before = events - (position > 0).long()
    left = log.exercise[before].long()
    step = exercise - left
    near, far = step + 8, 18 + (step > 0) * 7 + (log_bucket(step.abs()) // 2 - 2).clamp(0, 6)
    groups = (evidence.group[exercise] - evidence.group[left]).clamp(-3, 3) + 3
    solved_at = log.visits.solved_at[events]
    seconds, first_seen = log.seconds[events], evidence.first_seen[exercise]
    undated = (seconds == ABSENT) | (first_seen == ABSENT) | cold[:, None]
    signals = [
        log.verdict[events].long(),
        log.cpu_time[events].long(),
        log.memory[events].long(),
        log.visits.attempt[events].long().clamp(max=15) + 16 * (solved_at < events),
        log_bucket(log.seconds_between(before, events).masked_fill(position == 0, ABSENT)),
        log_bucket(position),
        torch.where(step.abs() <= 8, near, far),
        groups + 7 * (evidence.ending[exercise] == evidence.ending[left]),
        evidence.ending[exercise] % BUCKETS,
        log_bucket((seconds - first_seen).clamp(min=0).masked_fill(undated, ABSENT)) * K("age", 1),
        ((seconds - first_seen) // 900 + 1).clamp(0, BUCKETS - 1).masked_fill(undated, 0) * K("age", 1),
        (seconds // 3600 % 24 + 1).masked_fill(seconds == ABSENT, 0) * K("hour", 1),
        (seconds // 86400 % 7 + 1).masked_fill(seconds == ABSENT, 0) * K("dow", 0),
    ]
    return torch.stack(signals, dim=2) + BUCKETS * torch.arange(_SIGNALS, device=log.device)
