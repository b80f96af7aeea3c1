-- Lessons of recently touched courses whose stored viewing time is out of date.
SELECT lessons.id, fresh.seconds
FROM lessons, (SELECT v.course_id, v.position, round(avg(v.seconds)) AS seconds
  FROM viewings v INNER JOIN lessons own ON own.course_id = v.course_id AND own.position = v.position AND own.author_id <> v.viewer_id
  GROUP BY v.course_id, v.position) AS fresh
WHERE fresh.course_id = lessons.course_id AND fresh.position = lessons.position AND lessons.typical_seconds <> fresh.seconds
  AND lessons.course_id IN (SELECT id FROM courses WHERE touched_at > '2024-06-14');
