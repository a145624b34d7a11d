"""The lessons, in teaching order."""

from tfdebug.lessons.course.audit import AUDIT_LESSONS
from tfdebug.lessons.course.shapes import SHAPE_LESSONS

LESSONS = {lesson.name: lesson for lesson in (*SHAPE_LESSONS, *AUDIT_LESSONS)}
