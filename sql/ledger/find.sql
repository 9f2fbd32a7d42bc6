-- The load of this content under these read settings, if there was one.
select record from loads where digest = $digest and reading = $reading
