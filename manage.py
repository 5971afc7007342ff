#!/usr/bin/env python
"""`python manage.py X` is `lit X`."""

from lit.cli import main

if __name__ == "__main__":
    main()
