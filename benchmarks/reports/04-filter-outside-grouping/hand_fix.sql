-- The filter on courses applies before the grouping.
SELECT lessons.id, fresh.seconds
FROM lessons, (SELECT v.course_id, v.position, round(avg(v.seconds)) AS seconds
  FROM viewings v JOIN lessons own ON own.course_id = v.course_id AND own.position = v.position AND own.author_id <> v.viewer_id
  WHERE v.course_id IN (SELECT id FROM courses WHERE touched_at > '2024-06-14') GROUP BY v.course_id, v.position) AS fresh
WHERE fresh.course_id = lessons.course_id AND fresh.position = lessons.position AND lessons.typical_seconds <> fresh.seconds;
