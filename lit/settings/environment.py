"""Where settings come from: the environment, and the data folder."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured


class Environment(environ.Env):
    def get_value(self, var: str, *args: Any, **options: Any) -> Any:
        try:
            return super().get_value(var, *args, **options)
        except ValueError:
            raise ImproperlyConfigured(f"{var} cannot be {self.ENVIRON[var]!r}.") from None


env = Environment()

DATA_DIR = Path(env.str("LIT_DATA_DIR", "") or "~/.local/share/lit").expanduser().resolve()
SPOOL_DIR = DATA_DIR / "spool"
FILE_UPLOAD_TEMP_DIR = DATA_DIR / "incoming"
for folder in (DATA_DIR, SPOOL_DIR, FILE_UPLOAD_TEMP_DIR):
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def generated_secret(name: str) -> str:
    """A random secret, made once and kept in the data folder."""
    path = DATA_DIR / name
    if not path.exists():
        # A link, unlike a rename, fails if another process got there first, so all of them read the same secret.
        with tempfile.NamedTemporaryFile("w", dir=DATA_DIR) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            path.hardlink_to(draft.name)
    return path.read_text().strip()
