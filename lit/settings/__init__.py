"""Every setting is described in docs/settings.md."""

# ruff: noqa: F403
from lit.settings.environment import *
from lit.settings.exports import *
from lit.settings.intake import *
from lit.settings.security import *
from lit.settings.services import *
from lit.settings.web import *
