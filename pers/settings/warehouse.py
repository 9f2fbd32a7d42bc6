"""How dumps are pulled, checked and sampled."""

from pers.settings.section import Section


class PullSettings(Section):
    pass


class CheckSettings(Section):
    pass


class SampleSettings(Section):
    pass
