"""How behaviours are detected."""

from pers.settings.section import Section


class BehaviourSettings(Section):
    pass
