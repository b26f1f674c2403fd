package script

import "strings"

const (
	sqlQueries = "select with values table from explain show describe desc summarize pragma begin commit rollback end"
	sqlChanges = "insert update delete merge create drop alter truncate grant revoke into vacuum reindex"
	// What reaches files, programs, other servers or passwords without a call.
	sqlRefused = `outfile dumpfile infile program attach copy system go function procedure trigger extension server subscription virtual
		foreign_data tablespace secret directory federated pg_shadow pg_authid pg_user_mapping pg_user_mappings pg_subscription
		pg_hba_file_rules authentication_string fsdir zipfile duckdb_secrets mysql lo_import lo_export lo_unlink
		uescape export install load execute refresh call checkpoint`
	// The words that a bracket may follow. Any other function may be one that reads a file or changes something.
	sqlCallable = `select from where and or not in on as by when then else join using values exists any all over filter having union except
		intersect distinct between like is set limit group lateral key unique check default explain conflict array row cast extract
		varchar char numeric decimal int count sum avg min max total round abs ceil floor mod power sqrt random coalesce nullif ifnull if
		iif greatest least length char_length lower upper trim ltrim rtrim substr substring replace instr position left right concat
		concat_ws split_part printf format hex quote typeof md5 regexp_replace group_concat string_agg array_agg array_length unnest
		generate_series row_number rank dense_rank lag lead percentile_cont stddev median bool_and bool_or date time datetime julianday
		strftime unixepoch now date_trunc date_part date_format to_char to_timestamp age year month day json json_extract json_each
		json_valid json_type json_array_length json_object json_group_array json_agg jsonb_agg json_build_object jsonb_build_object
		jsonb_pretty jsonb_typeof jsonb_array_length jsonb_array_elements jsonb_object_keys version sqlite_version database
		current_database current_schema pg_size_pretty pg_database_size pg_relation_size pg_total_relation_size pragma_table_info`
	sqlPragmasOfTables = "table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list foreign_key_check"
	sqlPragmas         = `integrity_check quick_check database_list compile_options user_version schema_version journal_mode foreign_keys
		page_count page_size freelist_count encoding`
)

// readSQL reads what SQLite, PostgreSQL, MySQL and DuckDB split alike. It cannot see what a view or a trigger does.
func readSQL(r *reader) {
	r.split("", r.sqlToken)
	first := 0               // Of the statement.
	tables := map[int]bool{} // The brackets in which tables are being named. DuckDB takes a file for a table.
	for i, t := range r.tokens {
		switch {
		case r.is(i, ";"):
			first, tables[t.parent] = i+1, false
		case r.is(i, "from join describe summarize table pivot unpivot") || i == first && r.is(i, "desc show"):
			tables[t.parent] = true
		case r.is(i, "select where group order having limit values set"):
			tables[t.parent] = false
		case r.is(i, "("):
			tables[i] = tables[t.parent] && r.is(i-1, "from join , (")
			r.sqlCall(i, first)
		case tables[t.parent] && r.is(i-1, "from join describe summarize table pivot unpivot desc show only lateral : , ("):
			r.sqlTable(i)
		}
		r.require(i != first || r.is(i, sqlQueries) || r.is(i, sqlChanges) || r.is(i, "( replace analyze"))
		r.require(t.kind != name && t.kind != inexact || !has(sqlRefused, strings.ToLower(t.text)) && !strings.HasPrefix(t.text, "pg_read") &&
			!strings.HasPrefix(t.text, "pg_ls") && !strings.HasPrefix(t.text, "pg_terminate") && !strings.HasPrefix(t.text, "dblink"))
		r.require(!r.is(i, ".") || !r.is(i-1, ")"))           // PostgreSQL's (argument).function
		r.require(!r.is(i, "into") || !r.is(first, "vacuum")) // A file.
		if r.is(i, "pragma") {
			r.require(r.is(i+1, sqlPragmas) || r.is(i+1, sqlPragmasOfTables))
			r.Changes = r.Changes || r.is(i+1, sqlPragmas) && r.at(i+2).kind != none && !r.is(i+2, ";")
		}
		r.Changes = r.Changes || r.is(i, sqlChanges) && !r.is(i-1, "show") || i == first && r.is(i, "replace analyze") ||
			r.is(i, "commit rollback") && r.is(i+1, "prepared")
	}
}

func (r *reader) sqlCall(open, first int) {
	callee := open - 1
	switch {
	case r.is(callee, "read_csv read_csv_auto read_json read_json_auto read_parquet"):
		r.require(r.at(open+1).kind == literal && r.is(open+2, ", )"))
		r.touch(&r.Reads, r.at(open+1).text)
	case r.at(callee).value:
		columns := r.is(callee-1, "into pragma") || r.is(callee-1, "with recursive") && r.is(r.next(open), "as") ||
			r.is(first, "create alter") && r.is(callee-1, "table exists references") || r.is(callee-1, "on") && r.is(first+1, "index unique")
		r.require(columns || r.is(callee, sqlCallable) && !r.is(callee-1, "."))
	}
}

func (r *reader) sqlTable(i int) {
	t := r.at(i)
	if t.kind == literal || t.kind == inexact && strings.ContainsAny(t.text, "./") {
		r.touch(&r.Reads, t.text)
		r.require(r.at(i+1).kind != literal && !has(sqlRefused, strings.ToLower(t.text))) // Strings on two lines are one.
	}
	r.require(t.kind != name || r.at(i+1).kind != literal || r.is(i, "select"))                  // E'file'
	r.require(!r.is(i+1, ".") || !r.is(i+2, "csv tsv json jsonl ndjson parquet db duckdb xlsx")) // file.csv
}

// sqlToken gives a quoted name the kind inexact.
func (r *reader) sqlToken() bool {
	switch {
	case r.skip("-- "):
		r.require(!r.inSquareBrackets())
		r.line()
	case r.skip(`\G`):
		r.emit(symbol, ";")
	case r.comes(`\`) || r.comes(".") && (r.fresh || r.is(r.last(), ";")):
		r.sqlCommand()
	case r.comes("'\"`"):
		r.sqlQuoted()
	case r.skip("--") || r.skip("/*") || r.comes("/") && r.fresh: // Dialects differ on these comments. A lone slash ends a statement.
		r.stop()
	case r.comes(wordBytes) && !r.comes(digits):
		r.emit(name, strings.ToLower(r.span(wordBytes)))
	default:
		return false
	}
	return true
}

func (r *reader) sqlQuoted() {
	quote, start := r.take(1), r.rest
	for closed := false; !closed; closed = !r.skip(quote) { // A doubled quote stands for itself.
		_, after, found := strings.Cut(r.rest, quote)
		if !found {
			r.stop()
			return
		}
		r.rest = after
	}
	text := start[:len(start)-len(r.rest)-1]
	// A backslash escapes in MySQL alone, square brackets quote in SQLite alone, and backticks do not quote in PostgreSQL.
	r.require(!strings.Contains(text+quote, `\`+quote) && (quote != "`" || strings.Trim(text, wordBytes) == ""))
	r.require(quote == "'" || !strings.Contains(text, `\`))
	r.require(!strings.Contains(text, "]") || !r.inSquareBrackets())
	if quote == "'" {
		r.emit(literal, strings.ReplaceAll(text, "''", "'"))
	} else {
		r.emit(inexact, text)
	}
}

func (r *reader) inSquareBrackets() bool {
	i := r.open
	for i >= 0 && !r.is(i, "[") {
		i = r.at(i).parent
	}
	return i >= 0
}

// sqlCommand reads a line that is for the client, such as .tables or \dt.
func (r *reader) sqlCommand() {
	command := r.take(1) + r.span(wordBytes+"+")
	rest := strings.TrimRight(r.line(), "; ")
	r.require(len(r.tokens) == 0 || r.is(r.last(), ";"))
	r.require(strings.Trim(rest, wordBytes+" .*%") == "" || strings.Count(rest, `"`) == 2 && strings.Trim(rest, wordBytes+` ."`) == "")
	r.require(has(`.tables .schema .fullschema .indexes .indices .databases .dbinfo .headers .header .mode .width .timer .dump .quit .exit
		\d \dt \di \dv \dm \dn \ds \df \du \dx \dT \dp \l \list \x \q \conninfo \timing`, strings.TrimSuffix(command, "+")))
	if command[0] == '\\' { // To MySQL, \d sets what ends a statement, and the rest is SQL.
		r.span(" \n")
		r.require(len(strings.Fields(rest)) <= 1 && (r.rest == "" || r.comes(`\`)))
	}
}
