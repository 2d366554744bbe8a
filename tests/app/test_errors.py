import pickle

from cams_core.errors import InputError, Message, Remedy, message_for


def test_each_front_end_words_a_remedy_in_its_own_way():
    error = InputError("Map the class.", Remedy("map-class", "n a=", keyword="class_map"))
    for each in (error, pickle.loads(pickle.dumps(error))):  # workers send errors back pickled
        assert str(each) == "Map the class (class_map=)."
        assert each.message.with_flags == "Map the class (--map-class 'n a=')."
        assert message_for(each, is_owner=True) == "Map the class."


def test_a_message_keeps_its_remedies_when_its_place_is_added():
    message = Message("Name a sheet.", Remedy("sheet")).after("a.xlsx: ")
    assert InputError(message).message.with_flags == "a.xlsx: Name a sheet (--sheet)."
