"""Stop words, which say little about which concept is meant. The name table marks them."""

FUNCTION_WORDS = frozenset(
    """
    a about after all am an and any are as at be been being but by can could did do does for from
    get got had has have having he her him his how i if in into is it its just like me my of on or
    our she so some than that the their them then there they this to too very was we were what when
    which while will would you your nos unspecified
    а бы был была были было быть в весь во вот все всё да для до его ее если еще же за и из или их к
    как ко который ли меня мне мой на над нас наш но о об он она они от очень по при про свой себе
    себя совсем так такой там то только у уже что чтобы это этот я неуточненный
    """.split()  # noqa: SIM905
)
