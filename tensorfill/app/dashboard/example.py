"""A made-up city's air quality, as its sensor network would export it: rhythms, weather, noise and outages."""

from datetime import datetime, timedelta

import numpy as np
from numpy.random import Generator

from tensorfill.core.arrays import Floats, Mask

FIRST_HOUR = datetime(2025, 3, 3)  # a Monday
HOURS = 21 * 24
POLLUTANTS = ("NO2", "Ozone", "PM2.5")
# Each station, and how much of the city's traffic passes it.
STATIONS = {
    "Airport": 0.8, "Botanic Garden": 0.2, "Brewery Lane": 0.6, "Canal Street": 0.9, "Castle Hill": 0.3,
    "Central Station": 1.2, "Docklands": 0.7, "East Bridge": 1.1, "Ferry Terminal": 0.6, "Foundry Road": 0.8,
    "Harbour": 0.5, "Hospital": 0.6, "Lakeside": 0.15, "Market Square": 0.9, "Mill Park": 0.3,
    "North Tunnel": 1.3, "Observatory": 0.1, "Old Town": 0.7, "Ring Road": 1.2, "Riverside": 0.4,
    "Stadium": 0.6, "University": 0.5, "Vineyards": 0.15, "West Gate": 1.0,
}  # fmt: skip


def example_csv() -> str:
    """A row for each hour and station, with a column for each pollutant. The same every time."""
    random = np.random.default_rng(0)
    readings = _concentrations(random) * random.lognormal(0, 0.05, (HOURS, len(STATIONS), len(POLLUTANTS)))
    cells = np.where(_outages(random), "", np.char.mod("%.1f", readings)).tolist()
    lines = [",".join(["time", "station", *POLLUTANTS])]
    for hour, stations in enumerate(cells):
        time = f"{FIRST_HOUR + timedelta(hours=hour):%Y-%m-%d %H:%M}"
        lines += [
            ",".join([time, station, *values]) for station, values in zip(STATIONS, stations, strict=True)
        ]
    return "\n".join(lines) + "\n"


def _concentrations(random: Generator) -> Floats:
    """Hours x stations x pollutants, in micrograms per cubic metre."""
    day, hour = np.divmod(np.arange(HOURS)[:, None], 24)
    traffic = np.array(list(STATIONS.values()))
    inbound, east, north = random.uniform(0, 1, (3, len(STATIONS)))

    def peak(at: float, width: float) -> Floats:
        return np.asarray(np.exp((np.cos((hour - at) * np.pi / 12) - 1) * (12 / np.pi / width) ** 2))

    rush = (0.6 + 0.6 * inbound) * peak(8, 1.8) + (1.2 - 0.6 * inbound) * peak(18, 2.2)
    cars = traffic * (0.15 + 0.35 * peak(13, 4) + np.where(day % 7 < 5, 1, 0.3) * rush)
    stillness = np.exp(0.25 * _drift(random, 14))
    plume = np.exp(0.3 * (east - 0.5) * _drift(random, 8) + 0.3 * (north - 0.5) * _drift(random, 8))
    no2 = (14 + 34 * cars) * stillness * plume * np.exp(0.03 * _drift(random, 3, len(STATIONS)))
    ozone = (38 + 46 * peak(15, 3.5) * np.exp(0.25 * _drift(random, 16))) * np.exp(-no2 / 90)
    particles = (
        (9 * np.exp(0.35 * _drift(random, 20)) + 5 * cars + 6 * north * peak(22, 2.5)) * stillness * plume
    )
    return np.stack([no2, ozone, particles], axis=-1)


def _drift(random: Generator, hours: int, series: int = 1) -> Floats:
    """Noise of unit variance that changes over about so many hours, as weather does."""
    kernel = np.exp(-0.5 * (np.arange(-3 * hours, 3 * hours + 1) / hours) ** 2)
    noise = random.standard_normal((series, HOURS + len(kernel) - 1))
    return np.column_stack([np.convolve(row, kernel / np.linalg.norm(kernel), "valid") for row in noise])


def _outages(random: Generator) -> Mask:
    """Dropped readings, sensors that fail for hours, and whole stations that go dark for days."""
    lost = random.random((HOURS, len(STATIONS), len(POLLUTANTS))) < 0.06
    for station in range(len(STATIONS)):
        for start in random.integers(HOURS, size=3):
            lost[start : start + random.integers(12, 60), station] = True
        for start in random.integers(HOURS, size=9):
            lost[start : start + random.integers(4, 30), station, random.integers(len(POLLUTANTS))] = True
    return lost
