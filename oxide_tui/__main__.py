import sys

from oxide_tui.cli import main

sys.exit(main())
