import bdi


class Guess(bdi.World):
    actions = {"say": 1}
    said = None

    def percepts(self, agent):
        return []

    def act(self, agent, action):
        self.said = action[1]

    def is_over(self):
        return self.said is not None

    def score(self, agent):
        return self.said


def make(seed):
    return lambda _: ("say", 7)
