"""Clean, extract, resample and classify, each a pure function of its settings and its inputs."""
