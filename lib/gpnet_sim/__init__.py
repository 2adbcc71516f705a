"""GPNet-simulator's command and calls, on top of benchgate."""

from gpnet_sim._calls import default_conf, read_sim_csv_file, simulate, simulate_direct

__all__ = ["default_conf", "read_sim_csv_file", "simulate", "simulate_direct"]
