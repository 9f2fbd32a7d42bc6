"""How dumps are read."""

from pers.settings.section import Section


class ReadSettings(Section):
    pass
