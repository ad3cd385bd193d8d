"""How often the floor is right, refused or wrong in random scenes: python -m tests.calibrate.floor_rates"""

from collections import Counter

from rgbdgpu.compute import open_backend
from rgbdgpu.config import load_settings
from rgbdgpu.simulate.training import SHOTS_PER_SHOP, training_shot
from tests.calibrate.floor_scenes import LENS, outcome, random_room, turned


def main():
    settings, backend = load_settings().calibrate, open_backend("cpu")
    rooms = map(random_room, range(1000, 1500))
    print("box rooms", Counter(outcome(depths, LENS, pose, settings) for depths, pose in rooms))

    as_mounted, turned_over = Counter(), Counter()
    for shop in range(300):
        shots = [training_shot(77, shop * SHOTS_PER_SHOP + index, backend) for index in range(SHOTS_PER_SHOP)]
        scene = [shot.frame.depth for shot in shots], shots[0].camera.depth, shots[0].pose
        for outcomes, quarters in ((as_mounted, 0), (turned_over, 1 + shop % 3)):
            # A shot's pose is itself a few centimetres and about a degree off, as a calibration would be.
            outcomes[outcome(*turned(*scene, quarters), settings, height_m=0.15, angle_deg=4)] += 1
    print("shops as mounted", as_mounted)
    print("shops turned", turned_over)


if __name__ == "__main__":
    main()
