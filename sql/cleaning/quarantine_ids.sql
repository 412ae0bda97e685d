SELECT left(md5(concat_ws(' ', dataset, trade_date, symbol, source, original, occurrence)), 10) AS id, * FROM quarantine
