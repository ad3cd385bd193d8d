import sys

from rgbdgpu.cli import main

sys.exit(main())
