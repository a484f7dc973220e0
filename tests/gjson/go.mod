module trimpot/tests/gjson

go 1.19

require github.com/tidwall/gjson v1.14.4

require (
	github.com/tidwall/match v1.1.1 // indirect
	github.com/tidwall/pretty v1.2.0 // indirect
)
