"""A large model that replies when, and what, the test says."""

from clearline.answer.large.interface import Promise


class Scripted:
    """With no `reply(request)`, the promises stay open."""

    def __init__(self, reply=None):
        self.reply, self.requests, self.promises = reply, [], []

    def submit(self, request):
        self.requests.append(request)
        self.promises.append(promise := Promise())
        if self.reply:
            promise.set_result(self.reply(request))
        return promise
