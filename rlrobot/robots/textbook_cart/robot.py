"""The textbook cart's definition."""

from typing import TYPE_CHECKING

from rlrobot.plots.scene import Drawing, Picture
from rlrobot.robot import Robot
from rlrobot.robots.pendulum.drawing import Cart
from rlrobot.robots.textbook_cart.classic import END_M, Classic
from rlrobot.robots.textbook_cart.dynamics import HALF_POLE_M

if TYPE_CHECKING:
    from rlrobot.files.logs import Log

CART = Cart(END_M, 2 * HALF_POLE_M)


class TextbookCart(Robot):
    name = "textbook cart"
    tasks = (Classic,)

    def drawing(self, task: Classic) -> Drawing:
        return CART.scene

    def animate(self, log: "Log", title: str) -> Picture:
        return CART.animate(log, title)


TEXTBOOK_CART = TextbookCart()
