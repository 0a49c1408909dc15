"""EnvLunch: chain random valid steps, hide the chain, show only its result."""

from taskmill.generators.envlunch import dialects
from taskmill.generators.envlunch.generator import generator

SQL = generator(dialects.SQL, default_count=400)
PANDAS = generator(dialects.PANDAS, default_count=200)
