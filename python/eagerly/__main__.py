import sys

from eagerly.cli import main

sys.exit(main())
