"""The textbook cart's definition."""

from rlrobot.robot import Robot
from rlrobot.robots.textbook_cart.classic import Classic


class TextbookCart(Robot):
    name = "textbook cart"
    tasks = (Classic,)


TEXTBOOK_CART = TextbookCart()
